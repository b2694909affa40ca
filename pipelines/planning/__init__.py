"""From a flow to steps: `vary`, tuning trials, the partition's place and the models' names."""
