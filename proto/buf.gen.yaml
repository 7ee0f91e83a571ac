# For stubs/generate, which puts these plugins on the PATH.
version: v2
plugins:
  - local: protoc-gen-go
    out: stubs/go
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: stubs/go
    opt: paths=source_relative
  - local: protoc-gen-ts_proto
    out: stubs/node/src
    opt:
      - outputServices=grpc-js
      - esModuleInterop=true
      # An offset is opaque and can be too large for a number.
      - forceLong=bigint
      - exportCommonSymbols=false
