$evaluators:
  staff:
    ends_with: [{var: email}, "@example.com"]

flags:
  support-tier:
    state: ENABLED
    variants: {gold: Gold, silver: Silver, none: Community}
    defaultVariant: none
    targeting:
      if:
        - or: [{$ref: staff}, {"==": [{var: plan}, enterprise]}]
        - gold
        - and: [{in: [{var: plan}, [pro, team]]}, {">=": [{var: seats}, 10]}]
        - silver
  offline-mode:
    state: ENABLED
    variants: {on: true, off: false}
    defaultVariant: off
    targeting:
      if: [{sem_ver: [{var: app.version}, ">=", 2.4.0]}, on, null]
  new-checkout:
    state: ENABLED
    variants: {on: true, off: false}
    defaultVariant: off
    targeting:
      if:
        - {$ref: staff}
        - on
        - fractional: [[on, 20], [off, 80]]
