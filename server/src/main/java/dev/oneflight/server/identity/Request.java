package dev.oneflight.server.identity;

import dev.oneflight.server.api.Api;
import dev.oneflight.server.common.Header;
import java.util.List;

/**
 * What a caller asks of a provider, whichever door it came through.
 *
 * @param query without the "?"; empty if there is none
 * @param headers all that the caller sent
 * @param typed whether Oneflight wrote the body for a typed gRPC call, with "stream" set
 */
public record Request(Api api, String query, List<Header> headers, byte[] body, boolean typed) {}
