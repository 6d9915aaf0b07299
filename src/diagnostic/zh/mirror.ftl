hint-mirrors-file = 每个 `[[mirror]]` 都要有 `name` 和至少一个源，例如 `pypi = "https://example.org/simple"`
no-mirrors = 文件里一个镜像源也没有
    .hint = { hint-mirrors-file }
duplicate-mirror = 有两个镜像源都叫 `{ $name }`
    .hint = 请给其中一个改名
key-of-mirror = `{ $name }` 的 `{ $key }`

unknown-mirror = 没有叫 `{ $name }` 的镜像源
    .hint = 现有的镜像源：{ $known }

no-answer-in-timeout = 等了 { $seconds } 秒（`--timeout`）仍没有响应
proxy-in-use = ；{ $set_by } 设置了代理 { $server }
unusable-proxy = { $set_by } 设置的代理不能用：{ $cause }

invalid-proxy = { $set_by } 的值不是代理地址
    .hint = 写法如 `http://主机:端口` 或 `socks5h://主机:端口`

invalid-token = 令牌（token）应该是一串连续的英文字母和数字
    .hint = 请到 Hugging Face 的设置页面重新复制
invalid-netrc = `{ $path }` 不是 netrc 格式的文件
    .hint = 每一条的写法是 `machine 主机 login 用户名 password 密码`

no-mirror-for-source = { $heading }：正在使用的镜像源都不提供这类文件
    .hint = 运行 `torchferry mirrors` 可以查看各镜像源；请在镜像源配置文件里加上这个源，或者在 `--mirror` 里多写几个
hint-add-mirror = 请在镜像源配置文件里加一个有这个文件的镜像源，或者过一会儿再试
mirror-fault = { $name } { $fault }

no-answer = { $seconds } 秒内没有响应
reply-web-page = 得到的是网页而不是文件
reply-truncated = 传输到一半就断了
hint-token-address = 请用 `--index` 或 `--find-links` 重新给出完整地址，或者带上 `--locked` 重复原来的命令
hint-login = 请把用户名和密码写进地址或 netrc 文件
hint-blocked = 镜像源有时会临时封禁整个网段；运行 `torchferry mirrors test` 可以看到哪些还能用
hint-gated = 请先到 Hugging Face 上该模型的页面同意使用条款，再设置 HF_TOKEN 或运行 `hf auth login`
hint-unknown-model = 名称可能写错了，格式是“组织名/模型名”。如果是私有模型，请设置 HF_TOKEN 或运行 `hf auth login`
hint-revision = `@` 后面请写分支名、标签名或提交号
hint-certificate = 如果要经过单位的代理上网，请用 `--cert 文件` 指定它的 CA 证书；在精简的容器里，请安装 `ca-certificates`
hint-link-down = 等网络恢复后重新运行这条命令，或者把 `--wait` 调大
hint-offline = 请先去掉 `--offline` 运行一次，把文件下载到缓存里
hint-connection = 请检查网络后重新运行这条命令；运行 `torchferry mirrors test` 可以看到哪些镜像源能用
fault-absent = 上没有
fault-refused = 拒绝访问（HTTP { $status }）
fault-gated = 提示该模型要先申请才能下载
fault-unknown-model = 上没有这个名字的公开模型
fault-unknown-revision = 上没有这个版本
fault-login = 返回了登录页面 { $page }
fault-no-token = 需要地址里的令牌，而锁文件不保存令牌
fault-untrusted = 的证书不受信任（{ $cause }）
fault-busy = 正忙（HTTP { $status }）
fault-unreachable = 连不上（{ $cause }）
fault-broken = 出错了（{ $cause }）
fault-unusable = 返回的内容不能用（{ $cause }）
fault-no-ranges = 不支持分段下载
fault-range-refused = 拒绝了分段下载
fault-wrong-size = 上的文件大小不对（{ $size } 字节）
fault-changed = 在下载途中换了文件
fault-corrupt = 传来的数据有误（{ $cause }）
fault-offline = 未访问，因为指定了 `--offline`
fault-link-down = 无法访问，网络已经断了 { $time }

reply-many-redirects = 重定向超过 { $most } 次
mirror-trouble = 镜像源 { $name } { $fault }
reply-bad-redirect = 重定向的目标不是网址
reply-insecure-redirect = 从 HTTPS 重定向到了 HTTP

reply-stalled = 卡住了 { $seconds } 秒（`--timeout`）

https-unavailable = 无法启用 HTTPS：{ $cause }
    .hint = 请安装系统的 CA 证书，或者用 `--cert` 指定一个 PEM 文件
no-certificate = `{ $path }` 里没有证书
    .hint = 请把 CA 证书导出为 PEM 格式，文件以 `-----BEGIN CERTIFICATE-----` 开头

link-down = 所有镜像源都没有响应，网络可能断了。正在等待恢复，最多等 { $wait }（`--wait`）
link-back = 网络已恢复，中断了 { $length }
token-refused = { $mirror } 不接受你的令牌（{ $words }），已改为不带令牌访问
    .hint = 请换一个 HF_TOKEN，或者重新运行 `hf auth login`
unknown-hub = `--send-token` 指定的 { $name } 不是 Hugging Face 的镜像源
    .hint = 可选的有：{ $known }
