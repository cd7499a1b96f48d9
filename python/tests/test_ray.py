import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On Linux too, this keeps Ray on the loopback address.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
ray = pytest.importorskip("ray")
import pyarrow.parquet  # noqa: E402

import dynjit.ray  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    # Without this file Ray asks the clouds' metadata services where it is, even with its statistics off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        # Two CPUs for the workers, and one for the tasks that feed them.
        ray.init(address="local", num_cpus=3, num_gpus=0, include_dashboard=False, object_store_memory=200 << 20)
        yield
        ray.shutdown()


def test_two_workers_give_the_result_of_one_process(quadruped, tmp_path):
    kernel = quadruped.kernel("step", parameters=["inertia"])
    inputs = kernel.random_inputs(512)
    del inputs["dt"]
    expected = kernel(**inputs, dt=0.01)
    inputs["position"] = inputs.pop("q")
    for start in range(0, 512, 128):
        rows = {name: array[start : start + 128].tolist() for name, array in {"id": np.arange(512), **inputs}.items()}
        pyarrow.parquet.write_table(pyarrow.table(rows), tmp_path / f"{start}.parquet")
    dataset = ray.data.read_parquet(str(tmp_path))
    mapped = dynjit.ray.map_batches(
        dataset, kernel, workers=2, batch_size=32, shared={"dt": 0.01}, columns={"q": "position", "v_next": "speed"}
    )
    results = sorted(mapped.take_all(), key=lambda row: row["id"])
    assert_array_equal([row["q_next"] for row in results], expected.q_next, strict=True)
    assert_array_equal([row["speed"] for row in results], expected.v_next, strict=True)


def test_a_function_adds_a_column_for_each_result():
    f = dynjit.function(id=(), W=dynjit.Shared(2))(lambda id, W: {"scaled": id * W, "root": np.sqrt(id)})
    rows = dynjit.ray.map_batches(ray.data.range(5), f, workers=1, shared={"W": [2, 3]}).take_all()
    assert sorted(row["scaled"].tolist() for row in rows) == [[2 * i, 3 * i] for i in range(5)]
    assert all(row["root"] == np.sqrt(row["id"]) for row in rows)
    with pytest.raises(ValueError, match="W is Shared"):
        dynjit.ray.map_batches(ray.data.range(1), f)
    with pytest.raises(ValueError, match="reduced over the batch"):
        dynjit.ray.map_batches(ray.data.range(1), f.reduced("sum"), shared={"W": [2, 3]})


def test_mistakes_are_named(arm):
    kernel = arm.kernel("gravity_torque")
    with pytest.raises(ValueError, match="shared names dt"):
        dynjit.ray.map_batches(ray.data.range(1), kernel, shared={"dt": 1})
    worker = dynjit.ray._Worker(kernel, np.dtype("float64"), {}, {})
    for batch, message in [
        ({"p": np.zeros((2, 7))}, "no column 'q'"),
        ({"q": np.zeros(7)}, r"has shape \(\)"),
        ({"q": np.array([np.zeros(7), None], object)}, "a row is null"),
        ({"q": np.zeros((2, 7)), "g": np.zeros(2)}, "already has a column 'g'"),
    ]:
        with pytest.raises(ValueError, match=message):
            worker(batch)
