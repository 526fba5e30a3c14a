"""The paper's first step: from photographs to posts. Needs the `photos` extra."""
