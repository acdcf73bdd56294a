# For deepseek.shard: FSDP on the expert axis, so the experts must divide among its ranks.
mesh_axes: [fsdp, ep]
ici_fsdp_parallelism: -1  # all the devices
logical_axis_rules:
  - [batch, fsdp]
  - [exp, fsdp]
  - [embed, fsdp]  # in the weights that have no expert dim
