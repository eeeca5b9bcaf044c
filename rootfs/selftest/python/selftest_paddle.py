"""The training problem in Paddle, with DataParallel over NCCL."""

import os

import selftest_training as problem
from selftest_channel import reply


def describe_job(place: problem.Place) -> None:
    """Sets what Paddle's own launcher would. Of the endpoints, only the master's is contacted."""
    master = f"{place.host}:{place.port}"
    os.environ.update(
        PADDLE_MASTER=master,
        MASTER_ADDR=place.host,
        MASTER_PORT=str(place.port),
        PADDLE_TRAINER_ID=str(place.rank),
        PADDLE_TRAINERS_NUM=str(place.world),
        PADDLE_CURRENT_ENDPOINT=master,
        PADDLE_TRAINER_ENDPOINTS=",".join([master] * place.world),
        FLAGS_selected_gpus=str(place.device),
        NVIDIA_TF32_OVERRIDE="0",
    )


def train(place: problem.Place) -> problem.Outcome:
    describe_job(place)
    reply("doing", "import paddle")
    import paddle

    reply("doing", "init_parallel_env")
    on_gpu = paddle.is_compiled_with_cuda()
    os.environ["PADDLE_DISTRI_BACKEND"] = "nccl" if on_gpu else "gloo"
    paddle.set_device(f"gpu:{place.device}" if on_gpu else "cpu")
    paddle.distributed.init_parallel_env()

    reply("doing", "the training steps")
    layer = paddle.nn.Linear(problem.FEATURES, 1, bias_attr=False)
    layer.weight.set_value(paddle.to_tensor(problem.initial_weights(place.rank)).unsqueeze(1))
    model = paddle.DataParallel(layer)
    optimizer = paddle.optimizer.SGD(problem.LEARNING_RATE, parameters=model.parameters())
    inputs = paddle.to_tensor(problem.inputs(place.rank))
    targets = paddle.to_tensor(problem.targets(place.rank))
    for _ in range(problem.STEPS):
        optimizer.clear_grad()
        paddle.nn.functional.mse_loss(model(inputs).flatten(), targets).backward()
        optimizer.step()
    software = f"Paddle {paddle.__version__}"
    return problem.Outcome(layer.weight.flatten().tolist(), software, on_gpu)


if __name__ == "__main__":
    problem.run(train)
