tools: [shell, read, search]
max_steps: 200
