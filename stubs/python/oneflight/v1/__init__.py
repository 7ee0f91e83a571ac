"""Typed gRPC stubs for Oneflight."""

from importlib.resources import files

import grpc

from oneflight.v1 import chat_pb2, completion_pb2
from oneflight.v1.completion_pb2_grpc import CompletionServiceStub

__all__ = ["CHANNEL_OPTIONS", "CompletionServiceStub", "channel", "chat_pb2", "completion_pb2"]

#: Retries and round robin, keep-alive pings, and room for the largest answer. Also for grpc.aio.
CHANNEL_OPTIONS: tuple[tuple[str, str | int], ...] = (
    ("grpc.service_config", files(__name__).joinpath("service_config.json").read_text("utf-8")),
    ("grpc.max_receive_message_length", 128 * 1024 * 1024),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    # The default stops pinging after two pings with no data, and a Complete can be silent longer.
    ("grpc.http2.max_pings_without_data", 0),
)


def channel(target: str, security: grpc.ChannelCredentials | None = None) -> grpc.Channel:
    """Open a channel with CHANNEL_OPTIONS. It uses plain text unless given TLS credentials."""
    if security is None:
        return grpc.insecure_channel(target, CHANNEL_OPTIONS)
    return grpc.secure_channel(target, security, CHANNEL_OPTIONS)
