model_list:
  - model_name: bench
    litellm_params: {model: openai/bench, api_base: "{{url}}/v1", api_key: "{{key}}"}
litellm_settings:
  cache: true
  cache_params: {type: local, ttl: 30}
  telemetry: false
  num_retries: 0
general_settings:
  master_key: "{{key}}"
  disable_spend_logs: true
  disable_error_logs: true
