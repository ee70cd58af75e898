interface:
  display_name: "LoopX global {{topic}}"
  short_description: "{{description}}"
policy:
  allow_implicit_invocation: false
