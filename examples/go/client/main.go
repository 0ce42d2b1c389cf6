// Starts a run, follows it and prints it as JSON: client GOAL [NAME=VALUE ...]
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	api "example.com/agency/gen/agency/v1"
	"example.com/agency/mesh"
)

func main() {
	if len(os.Args) < 2 {
		mesh.Quit("Give a goal, and then any NAME=VALUE parameters.")
	}
	request := &api.StartRunRequest{Goal: os.Args[1]}
	for _, pair := range os.Args[2:] {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			mesh.Quit("Write " + pair + " as NAME=VALUE.")
		}
		request.Parameters = append(request.Parameters, &api.Parameter{Name: name, Value: &api.Parameter_Text{Text: text}})
	}

	orchestrator, ctx := api.NewOrchestratorServiceClient(mesh.Dial()), mesh.WithToken(context.Background())
	id := mesh.Must(orchestrator.StartRun(ctx, request)).Run.RunId
	stream := mesh.Must(orchestrator.WatchRun(ctx, &api.WatchRunRequest{RunId: id}))
	for batch, err := stream.Recv(); err != io.EOF; batch, err = stream.Recv() {
		for _, event := range mesh.Must(batch, err).Events {
			fmt.Fprintln(os.Stderr, event.TaskId, event.Entry.GetEvent(), event.Entry.GetMessage())
		}
	}

	run := mesh.Must(orchestrator.GetRun(ctx, &api.GetRunRequest{RunId: id})).Run
	outputs := map[string]any{}
	for _, task := range run.Tasks {
		// An output over 64 KB is a reference, which WorkspaceService resolves.
		outputs[task.TaskId] = task.Output
		if inline := task.Output.GetJson(); inline != nil {
			outputs[task.TaskId] = json.RawMessage(inline)
		}
	}
	fmt.Printf("%s\n", mesh.Must(json.Marshal(map[string]any{
		"run_id": id, "trace_id": run.TraceId, "state": run.State.String(),
		"error": run.Error.GetMessage(), "outputs": outputs,
	})))
	if run.State != api.RunState_RUN_STATE_DONE {
		os.Exit(1)
	}
}
