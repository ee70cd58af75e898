interface:
  display_name: "LoopX"
  short_description: "Start a goal, or check and fix this machine's agent skills."
policy:
  allow_implicit_invocation: false
