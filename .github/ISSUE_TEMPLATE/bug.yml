name: Something fails / 报告故障
description: A sign-in, a model list or a reply fails, or a command does the wrong thing.
labels: [bug]
body:
  - type: markdown
    attributes:
      value: |
        This issue is public. Do not paste a token, a cookie, `auth.json`, `config.toml`, a prompt or raw log lines.
        You may write in English or Chinese.

        此 issue 是公开的。请勿粘贴令牌、Cookie、`auth.json`、`config.toml`、提示词或原始日志。可以用中文填写。
  - type: textarea
    id: what-happened
    attributes:
      label: What happened / 发生了什么
      description: What you did, what you expected, and the code of the error. / 你的操作、预期的结果和错误码。
    validations:
      required: true
  - type: textarea
    id: report
    attributes:
      label: Report / 诊断报告
      description: >-
        Make it fail once more, then paste the output of `x-adapter doctor --report --chat`. It holds no credential,
        account name, path, prompt or reply. `--chat` spends a few tokens, and you can leave it out. /
        请重现一次故障，然后粘贴该命令的输出。其中没有凭据、账号名、路径、提示词或回复。`--chat` 会消耗少量 token，可以去掉。
    validations:
      required: true
  - type: input
    id: client
    attributes:
      label: Client and model / 客户端和模型
      placeholder: Claude Code and its version, and the model's ID
  - type: input
    id: app
    attributes:
      label: The service's own app / 官方应用
      description: For Trae or Doubao, its edition and version, and whether it works with this account. / Trae 或豆包的版本，以及该账号在官方应用里是否可用。
