"""The GANs and the networks, on PyTorch. Inside a network, a batch is laid out (time, feature, case)."""
