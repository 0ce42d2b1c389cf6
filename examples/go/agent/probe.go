// The agent that `agency conformance` calls. docs/languages.md specifies it.

package main

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/propagation"

	api "example.com/agency/gen/agency/v1"
)

var starts, running atomic.Int64

var probe = agent{
	spec: &api.AgentSpec{
		Name:       "go_conformance_probe",
		Capability: "go_conformance_probe",
		InputSchema: []byte(`{"type": "object", "properties": {
			"value": {}, "sleep_ms": {"type": "integer"}, "fail": {"type": "string"}}}`),
		OutputSchema: []byte(`{"type": "object"}`),
	},
	run: func(ctx context.Context, attempt *api.Attempt) (any, error) {
		var input struct {
			Value   any
			SleepMs int64 `json:"sleep_ms"`
			Fail    string
		}
		if err := decode(attempt, &input); err != nil {
			return nil, err
		}
		switch input.Fail {
		case "input":
			return nil, inputError("Asked to refuse the input.")
		case "crash":
			panic("Asked to crash.")
		}
		carrier := propagation.HeaderCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		seen := map[string]any{
			"value": input.Value, "idempotency_key": attempt.IdempotencyKey,
			"traceparent": carrier.Get("traceparent"), "starts": starts.Add(1), "running": running.Add(1),
		}
		defer running.Add(-1)
		select {
		case <-time.After(time.Duration(input.SleepMs) * time.Millisecond):
			return seen, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	},
}
