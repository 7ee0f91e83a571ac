package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"

	"google.golang.org/grpc/metadata"
	oneflight "oneflight.dev/stubs/go"
	pb "oneflight.dev/stubs/go/oneflight/v1"
)

func main() {
	flag.Parse()
	conn := must(oneflight.NewClient(cmp.Or(flag.Arg(0), "localhost:50051")))
	defer conn.Close()
	client := pb.NewCompletionServiceClient(conn)
	ctx := metadata.AppendToOutgoingContext(context.Background(),
		"authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))

	// Watch, and hang up after the first piece of text.
	resume := &pb.Resume{}
	watching, hangUp := context.WithCancel(ctx)
	stream := must(client.Watch(watching, &pb.WatchRequest{Target: &pb.WatchRequest_Request{Request: request()}}))
	for text := ""; text == ""; {
		event := must(stream.Recv())
		resume.FlightId = cmp.Or(event.GetAttached().GetId(), resume.FlightId)
		resume.Offset = event.Offset
		text = event.GetDelta().GetText()
		fmt.Print(text)
	}
	hangUp()

	// Resume, as after a broken connection. Only Done says that the answer is whole.
	stream = must(client.Watch(ctx, &pb.WatchRequest{Target: &pb.WatchRequest_Resume{Resume: resume}}))
	for event := must(stream.Recv()); event.GetDone() == nil; event = must(stream.Recv()) {
		fmt.Print(event.GetDelta().GetText())
	}

	// Complete returns the whole answer, here from the cache.
	fmt.Println("\n" + must(client.Complete(ctx, request())).Choices[0].Text)
}

func request() *pb.CompleteRequest {
	chat := &pb.Chat{Model: "gpt-4o-mini", Messages: []*pb.Message{{Role: "user", Content: "Why is the sky blue?"}}}
	// CallId keeps gRPC's own retries from paying twice. Make a new one for each call.
	return &pb.CompleteRequest{Body: &pb.CompleteRequest_Chat{Chat: chat}, CallId: rand.Text()}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
