services:
  mdf:
    image: tensorflow/serving
    environment:
      MODEL_NAME: mdf
    volumes:
      - ./bundle:/models/mdf:ro
    # TF Serving has no authentication, so it listens on this machine only.
    ports:
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
