# For logical_axes.shard: FSDP on the expert axis, so the experts must divide among its ranks.
mesh_axes: [data, fsdp, tensor]
ici_fsdp_parallelism: -1  # the devices that are left
ici_tensor_parallelism: 2
logical_axis_rules:
  - [batch, [data, fsdp]]
  - [exp, fsdp]
  - [mlp, tensor]
  - [embed, fsdp]  # only the router has fsdp to spare
