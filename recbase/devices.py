"""Sharing work among devices, in one process or several, by `jax.shard_map`.

Work has two kinds of argument: its `own`, of which each device holds a part of the first axis, and
the `shared`, of which each holds a copy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from recbase.errors import InputError
from recbase.padding import stack_padded
from recbase.vocabulary import as_list

AXIS = "devices"
SPLIT, COPIED = PartitionSpec(AXIS), PartitionSpec()


@dataclass(frozen=True)
class Devices:
    """With no mesh, everything runs on JAX's default device."""

    mesh: Mesh | None = None

    @classmethod
    def of(cls, devices: Sequence[jax.Device] | None) -> "Devices":
        if devices is None:
            return cls()
        members = as_list(devices)
        valid = members and all(isinstance(member, jax.Device) for member in members)
        if not valid or len(set(members)) < len(members):
            raise InputError(f"devices must be some or all of jax.devices(), not {devices!r}.")
        return cls(Mesh(np.array(members), (AXIS,)))

    @property
    def count(self) -> int:
        return 1 if self.mesh is None else self.mesh.size

    @property
    def are_cpus(self) -> bool:
        default = jax.default_device.value
        device = default if self.mesh is None else self.mesh.devices[0]
        return (getattr(device, "platform", device) or jax.default_backend()) == "cpu"

    def split(self, own: Any) -> Any:
        return self._place(own, SPLIT)

    def one_each(self, parts: Sequence[Any]) -> Any:
        """A part for each device. Their arrays are lengthened with zeros to match."""
        return self.split(jax.tree.map(lambda *each: np.concatenate(stack_padded(each)), *parts))

    def copy(self, shared: Any) -> Any:
        return self._place(shared, COPIED)

    def _place(self, tree: Any, spec: PartitionSpec) -> Any:
        if self.mesh is None:
            return jax.device_put(tree)
        sharding = NamedSharding(self.mesh, spec)

        def place(array: Any) -> jax.Array:
            # Every process has the whole array, so none needs to send anything.
            return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

        return jax.tree.map(place, jax.device_get(tree))

    def apart(self, work: Callable[..., Any], own: Any, *shared: Any) -> Any:
        """`work(own, *shared)` on each device, which keeps its part of the result."""
        return self._run(work, own, shared, None)

    def joined(self, work: Callable[..., Any], own: Any, *shared: Any) -> Any:
        """The devices' results one after another, on every device."""
        return self._run(work, own, shared, partial(jax.lax.all_gather, tiled=True))

    def summed(self, work: Callable[..., Any], own: Any, *shared: Any) -> Any:
        """The sum of the devices' results, on every device."""
        return self._run(work, own, shared, jax.lax.psum)

    def _run(self, work: Callable[..., Any], own: Any, shared: Any, combine: Any) -> Any:
        if self.mesh is None:
            return work(own, *shared)

        def on_one(own: Any, shared: Any) -> Any:
            result = work(own, *shared)
            return combine(result, AXIS) if combine else result

        specs: dict[str, Any] = {
            "in_specs": (SPLIT, COPIED),
            "out_specs": COPIED if combine else SPLIT,
        }
        # The sparse kernel has no rule for the check of what varies between devices.
        return jax.shard_map(on_one, mesh=self.mesh, check_vma=False, **specs)(own, shared)


ONE_DEVICE = Devices()
