listen: :8080
web:
  # The pages have no login. The network policy keeps other pods from this port.
  listen: :8081
