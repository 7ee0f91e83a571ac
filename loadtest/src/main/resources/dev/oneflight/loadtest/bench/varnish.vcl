vcl 4.1;

import bodyaccess;
import std;

backend instant { .host = "127.0.0.1"; .port = "{{instant}}"; }
backend paced { .host = "127.0.0.1"; .port = "{{paced}}"; }

sub vcl_recv {
  if (req.url == "/ready") {
    return (synth(200));
  }
  if (req.http.Authorization == "Bearer paced") {
    set req.backend_hint = paced;
  }
  if (!std.cache_req_body(64MB)) {
    return (synth(413));
  }
  return (hash);
}

sub vcl_hash {
  hash_data(req.url);
  hash_data(req.http.Authorization);
  bodyaccess.hash_req_body();
  return (lookup);
}

sub vcl_backend_fetch {
  set bereq.method = "POST";
  return (fetch);
}

sub vcl_backend_response {
  set beresp.ttl = 30s;
  set beresp.grace = 0s;
  return (deliver);
}
