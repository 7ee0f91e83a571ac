import { randomUUID } from "node:crypto";
import { promisify } from "node:util";

import { Metadata } from "@grpc/grpc-js";
import { CompleteRequest, WatchRequest, connect } from "oneflight-grpc";

const client = connect(process.argv[2] ?? "localhost:50051");
const auth = new Metadata();
auth.set("authorization", `Bearer ${process.env.OPENAI_API_KEY}`);
const chat = { model: "gpt-4o-mini", messages: [{ role: "user", content: "Why is the sky blue?" }] };
// callId keeps gRPC's own retries from paying twice. Make a new one for each call.
const request = () => CompleteRequest.create({ chat, callId: randomUUID() });

// Watch, and hang up after the first piece of text.
const resume = { flightId: "", offset: 0n };
const stream = client.watch(WatchRequest.create({ request: request() }), auth);
for await (const event of stream) {
  resume.flightId = event.attached?.id ?? resume.flightId;
  resume.offset = event.offset;
  if (event.delta?.text) {
    process.stdout.write(event.delta.text);
    break;
  }
}
stream.on("error", () => {}).cancel();

// Resume, as after a broken connection. The loop throws unless the answer is whole.
for await (const event of client.watch(WatchRequest.create({ resume }), auth)) {
  process.stdout.write(event.delta?.text ?? "");
}

// Complete returns the whole answer, here from the cache.
const answer = await promisify(client.complete.bind(client, request(), auth, {}))();
console.log(`\n${answer.choices[0].text}`);
client.close();
