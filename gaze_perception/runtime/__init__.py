"""The network made fast: OpenVINO on a CPU, half precision on a GPU."""
