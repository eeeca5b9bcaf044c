"""The training problem in PyTorch, with DistributedDataParallel over NCCL."""

import selftest_training as problem
from selftest_channel import reply


def train(place: problem.Place) -> problem.Outcome:
    reply("doing", "import torch")
    import torch
    import torch.distributed as distributed

    reply("doing", "init_process_group")
    device = torch.device("cuda", place.device)
    torch.cuda.set_device(device)
    # A store of our own: under torchrun the environment points at the launcher's.
    store = distributed.TCPStore(place.host, place.port, place.world, is_master=place.rank == 0)
    distributed.init_process_group("nccl", store=store, rank=place.rank, world_size=place.world)

    reply("doing", "the training steps")
    torch.set_float32_matmul_precision("highest")
    layer = torch.nn.Linear(problem.FEATURES, 1, bias=False, device=device)
    layer.load_state_dict({"weight": torch.tensor([problem.initial_weights(place.rank)])})
    model = torch.nn.parallel.DistributedDataParallel(layer, device_ids=[place.device])
    optimizer = torch.optim.SGD(model.parameters(), lr=problem.LEARNING_RATE)
    inputs = torch.tensor(problem.inputs(place.rank), device=device)
    targets = torch.tensor(problem.targets(place.rank), device=device)
    for _ in range(problem.STEPS):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs).flatten(), targets).backward()
        optimizer.step()
    return problem.Outcome(layer.weight.flatten().tolist(), f"torch {torch.__version__}")


if __name__ == "__main__":
    problem.run(train)
