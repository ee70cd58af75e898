interface:
  display_name: "LoopX"
  short_description: "Check this machine's agent skills, and manage or mend them."
policy:
  allow_implicit_invocation: false
