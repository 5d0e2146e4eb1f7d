# A skill that has no schema of its own gets this one.
schema:
  type: object
  additionalProperties: false
  properties:
    plan: {type: array, items: {type: string}, description: what is left to do}
    facts: {type: object, additionalProperties: {type: string}}
    files: {type: object, additionalProperties: {type: string}, description: what each is for}
    failed: {type: object, additionalProperties: {type: string}, description: approaches and why they failed}
state: {plan: [], facts: {}, files: {}, failed: {}}
