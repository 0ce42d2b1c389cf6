// An agent that splits a bill: agent [--listen ADDRESS] [--advertise ADDRESS] [--probe]
package main

import (
	"context"
	"flag"
	"math/big"

	api "example.com/agency/gen/agency/v1"
)

type share struct {
	Person string   `json:"person"`
	Amount *big.Int `json:"amount"`
}

var splitBill = agent{
	spec: &api.AgentSpec{
		Name:        "split_bill",
		Capability:  "split_bill",
		Version:     "1",
		Description: "Split a bill evenly between people.",
		Examples:    []string{"split the bill"},
		InputSchema: []byte(`{"type": "object", "required": ["total", "people"], "properties": {
			"total": {"type": "integer", "x-kind": "bill.total"},
			"people": {"type": "array", "items": {"type": "string"}, "minItems": 1}}}`),
		OutputSchema: []byte(`{"type": "array", "x-kind": "bill.shares", "items": {
			"type": "object", "required": ["person", "amount"],
			"properties": {"person": {"type": "string"}, "amount": {"type": "integer"}}}}`),
	},
	run: func(_ context.Context, attempt *api.Attempt) (any, error) {
		var input struct {
			Total  *big.Int
			People []string
		}
		if err := decode(attempt, &input); err != nil {
			return nil, err
		}
		if input.Total == nil || len(input.People) == 0 {
			return nil, inputError("Give a total and at least one person.")
		}
		each, rest := new(big.Int).DivMod(input.Total, big.NewInt(int64(len(input.People))), new(big.Int))
		shares := make([]share, len(input.People))
		for i, person := range input.People {
			shares[i] = share{person, each}
			if int64(i) < rest.Int64() {
				shares[i].Amount = new(big.Int).Add(each, big.NewInt(1))
			}
		}
		return shares, nil
	},
}

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "HOST:PORT; port 0 picks a free one")
	advertise := flag.String("advertise", "", "where the mesh reaches this executor")
	probed := flag.Bool("probe", false, "also host the agent that agency conformance calls")
	flag.Parse()
	agents := []agent{splitBill}
	if *probed {
		agents = append(agents, probe)
	}
	serve("go", agents, *listen, *advertise)
}
