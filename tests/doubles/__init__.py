"""Stand-ins for models and servers. The benchmarks that measure only the harness's own work use them too."""
