// The executor's contract: Execute, Cancel and one held Register stream.

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	api "example.com/agency/gen/agency/v1"
	"example.com/agency/mesh"
)

// An agent's run must return soon after ctx ends: the attempt is then cancelled or out of time.
type agent struct {
	spec *api.AgentSpec
	run  func(ctx context.Context, attempt *api.Attempt) (any, error)
}

// An inputError says that the input cannot be used as it is, so the task is not retried.
type inputError string

func (e inputError) Error() string { return string(e) }

// decode reads an attempt's input. Without UseNumber, a number in an `any` would be rounded.
func decode(attempt *api.Attempt, input any) error {
	decoder := json.NewDecoder(bytes.NewReader(attempt.Input))
	decoder.UseNumber()
	if err := decoder.Decode(input); err != nil {
		return inputError("The input does not fit the schema: " + err.Error())
	}
	return nil
}

type executor struct {
	api.UnimplementedExecutorServiceServer
	replica *api.Replica
	agents  map[string]agent
	running sync.Map // attempt id → context.CancelFunc
}

func (e *executor) Execute(ctx context.Context, request *api.ExecuteRequest) (*api.ExecuteResponse, error) {
	attempt, started := request.GetAttempt(), time.Now()
	result := &api.Result{AttemptId: attempt.GetId()}
	if output, failure := e.carryOut(ctx, attempt); failure != nil {
		result.Outcome = &api.Result_Error{Error: failure}
	} else {
		result.Outcome = &api.Result_Output{Output: output}
	}
	result.Meta = &api.Meta{DurationMs: time.Since(started).Seconds() * 1000}
	return &api.ExecuteResponse{Result: result}, nil
}

// This replica keeps no attempts, so the end of the call ends the attempt too.
func (e *executor) carryOut(ctx context.Context, attempt *api.Attempt) (output []byte, failure *api.Error) {
	agent, known := e.agents[attempt.GetAgentName()]
	if !known || attempt.ReplicaId != e.replica.Id {
		return nil, &api.Error{Code: api.ErrorCode_ERROR_CODE_LOST, Message: "It is for another replica.", Retryable: true}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(attempt.TimeoutMs)*time.Millisecond)
	defer cancel()
	e.running.Store(attempt.Id, cancel)
	defer e.running.Delete(attempt.Id)

	// The span is exported once main sets a provider. Until then ctx only carries the trace on.
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier{"Traceparent": {attempt.Traceparent}})
	ctx, span := otel.Tracer("agent").Start(ctx, "execute "+attempt.AgentName)
	defer span.End()
	defer func() {
		if cause := recover(); cause != nil {
			failure = describe(ctx, fmt.Errorf("panic: %v", cause))
		}
	}()
	value, err := agent.run(ctx, attempt)
	if err == nil {
		output, err = json.Marshal(value)
	}
	return output, describe(ctx, err)
}

func describe(ctx context.Context, err error) *api.Error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() == context.DeadlineExceeded:
		return &api.Error{Code: api.ErrorCode_ERROR_CODE_TIMEOUT, Message: "It timed out.", Retryable: true}
	case ctx.Err() == context.Canceled:
		return &api.Error{Code: api.ErrorCode_ERROR_CODE_CANCELLED, Message: "Cancelled."}
	case errors.As(err, new(inputError)):
		return &api.Error{Code: api.ErrorCode_ERROR_CODE_INPUT, Message: err.Error(), NothingHappened: true}
	}
	return &api.Error{Code: api.ErrorCode_ERROR_CODE_AGENT, Message: err.Error(), Retryable: true}
}

func (e *executor) Cancel(_ context.Context, request *api.CancelRequest) (*api.CancelResponse, error) {
	if cancel, found := e.running.Load(request.AttemptId); found {
		cancel.(context.CancelFunc)()
	}
	return &api.CancelResponse{}, nil
}

// Only the orchestrator learns the replica's token, from the registry.
func (e *executor) admit(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	given := strings.Join(headers.Get("authorization"), ",")
	if subtle.ConstantTimeCompare([]byte(given), []byte("Bearer "+e.replica.Token)) != 1 {
		return nil, status.Error(codes.Unauthenticated, "Send the replica's token.")
	}
	return handle(ctx, request)
}

// hold keeps the replica listed until the stream breaks, and marks it as draining once stopping ends.
func (e *executor) hold(stopping context.Context, registry api.RegistryServiceClient, listed func()) error {
	ctx, cancel := context.WithCancel(mesh.WithToken(context.Background()))
	defer cancel()
	stream, err := registry.Register(ctx)
	if err != nil {
		return err
	}
	go func() { // Recv reports why a Send failed
		replica := proto.Clone(e.replica).(*api.Replica)
		replica.Draining = stopping.Err() != nil
		stream.Send(&api.RegisterRequest{Replica: replica})
		select {
		case <-stopping.Done():
			replica.Draining = true
			stream.Send(&api.RegisterRequest{Replica: replica})
		case <-ctx.Done():
		}
	}()
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		listed()
	}
}

func (e *executor) register(stopping context.Context) {
	registry, wasListed, complained := api.NewRegistryServiceClient(mesh.Dial()), false, false
	for ; ; time.Sleep(500 * time.Millisecond) {
		end := status.Convert(e.hold(stopping, registry, func() {
			if !wasListed {
				fmt.Println("The executor is listening at", e.replica.Address)
			}
			wasListed, complained = true, false
		}))
		switch end.Code() {
		case codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated:
			if !wasListed {
				mesh.Quit(end.Message())
			}
		}
		if !complained {
			log.Println("Not registered, and trying again:", end.Message())
		}
		complained = true
	}
}

// serve runs until SIGTERM, then gives running attempts 25 s to finish.
func serve(role string, agents []agent, listen, advertise string) {
	replica := &api.Replica{Id: random(), Token: random(), Role: role, Address: advertise}
	e := &executor{replica: replica, agents: map[string]agent{}}
	for _, agent := range agents {
		agent.spec.Role = role
		e.agents[agent.spec.Name] = agent
		replica.Agents = append(replica.Agents, agent.spec)
	}
	server := grpc.NewServer(mesh.ServerSecurity(listen), grpc.UnaryInterceptor(e.admit),
		grpc.MaxRecvMsgSize(mesh.MessageBytes),
		// The orchestrator pings every 2 s. By default gRPC hangs up on that, killing long attempts.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}))
	api.RegisterExecutorServiceServer(server, e)
	listener := mesh.Must(net.Listen("tcp", listen))
	if advertise == "" {
		replica.Address = listener.Addr().String()
	}
	stopping, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	go e.register(stopping)
	go server.Serve(listener)
	<-stopping.Done()
	time.Sleep(2 * time.Second) // calls that are on their way would count as lost in a crash
	time.AfterFunc(25*time.Second, server.Stop)
	server.GracefulStop()
}

func random() string {
	secret := make([]byte, 16)
	mesh.Must(rand.Read(secret))
	return hex.EncodeToString(secret)
}
