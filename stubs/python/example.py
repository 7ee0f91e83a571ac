import os
import sys
import uuid

from oneflight.v1 import CompletionServiceStub, channel
from oneflight.v1.chat_pb2 import Chat, Message
from oneflight.v1.completion_pb2 import CompleteRequest, Resume, WatchRequest

stub = CompletionServiceStub(channel(sys.argv[1] if len(sys.argv) > 1 else "localhost:50051"))
auth = (("authorization", "Bearer " + os.environ["OPENAI_API_KEY"]),)
chat = Chat(model="gpt-4o-mini", messages=[Message(role="user", content="Why is the sky blue?")])


def request() -> CompleteRequest:
    # call_id keeps gRPC's own retries from paying twice. Make a new one for each call.
    return CompleteRequest(chat=chat, call_id=str(uuid.uuid4()))


# Watch, and hang up after the first piece of text.
resume = Resume()
stream = stub.Watch(WatchRequest(request=request()), metadata=auth)
for event in stream:
    resume.flight_id = event.attached.id or resume.flight_id
    resume.offset = event.offset
    if event.delta.text:
        print(event.delta.text, end="", flush=True)
        break
stream.cancel()

# Resume, as after a broken connection. The loop raises unless the answer is whole.
for event in stub.Watch(WatchRequest(resume=resume), metadata=auth):
    print(event.delta.text, end="", flush=True)

# Complete returns the whole answer, here from the cache.
print("\n" + stub.Complete(request(), metadata=auth).choices[0].text)
