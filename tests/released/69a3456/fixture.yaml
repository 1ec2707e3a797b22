flags:
  seats:
    state: ENABLED
    variants: {few: 5, many: 50}
    defaultVariant: few
    targeting:
      if: [{">": [{var: staff}, 10]}, many, few]
cases:
  - {id: small, flag: seats, type: integer, default: 0, context: {targetingKey: a, staff: 3}}
  - {id: large, flag: seats, type: integer, default: 0, context: {targetingKey: b, staff: 30}}
