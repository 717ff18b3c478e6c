assay_math:
  resources_servers:
    assay:
      entrypoint: app.py
      domain: math
      verify_url: http://127.0.0.1:8000/compat/nemo-gym/math/verify
assay_math_agent:
  responses_api_agents:
    simple_agent:
      entrypoint: app.py
      resources_server: {type: resources_servers, name: assay_math}
      model_server: {type: responses_api_models, name: policy_model}
