# Sluice in front of a backend, as Envoy's rate limit service. Set the three addresses.
static_resources:
  listeners:
    - address:
        socket_address: {address: 0.0.0.0, port_value: 8000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: api
                # Without this, remote_address comes from the client's own X-Forwarded-For.
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: api
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: backend}
                      rate_limits:
                        - actions:
                            - remote_address: {}
                            - request_headers: {header_name: ":method", descriptor_key: method}
                            - request_headers: {header_name: ":path", descriptor_key: path}
                            - request_headers: {header_name: ":authority", descriptor_key: host}
                            # The first is for a CDN in sluice.trusted-proxies, and the other two are for cors.
                            - request_headers: {header_name: x-forwarded-for, descriptor_key: x-forwarded-for, skip_if_absent: true}
                            - request_headers: {header_name: origin, descriptor_key: origin, skip_if_absent: true}
                            - request_headers:
                                header_name: access-control-request-method
                                descriptor_key: access-control-request-method
                                skip_if_absent: true
                            # IDENTITY: to limit by user, add what your authentication established. After a jwt_authn
                            # filter with payload_in_metadata: jwt, that is:
                            # - metadata:
                            #     descriptor_key: client
                            #     metadata_key: {key: envoy.filters.http.jwt_authn, path: [{key: jwt}, {key: sub}]}
                            #     skip_if_absent: true
                http_filters:
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: api
                      # By default Envoy waits 20 ms and then lets the request through. This outlasts sluice.store-timeout.
                      timeout: 1s
                      failure_mode_deny: true
                      status_on_error: {code: ServiceUnavailable}
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service:
                          envoy_grpc: {cluster_name: sluice}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: sluice
      type: STRICT_DNS
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options: {}
      load_assignment:
        cluster_name: sluice
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8080}
    - name: backend
      type: STRICT_DNS
      load_assignment:
        cluster_name: backend
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 9000}
