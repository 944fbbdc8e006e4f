whatis("VS Code in a browser")
prepend_path("PATH", "@CACHE@/codeserver/bin")
