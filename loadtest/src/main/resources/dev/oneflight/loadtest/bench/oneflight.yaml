# Only the upstreams: every policy and limit is the default.
upstreams:
  paced: {url: "http://127.0.0.1:{{paced}}/v1", models: ["paced"]}
  instant: {url: "http://127.0.0.1:{{instant}}/v1"}
