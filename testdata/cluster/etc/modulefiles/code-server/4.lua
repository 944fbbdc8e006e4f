whatis("VS Code in a browser")
append_path("PATH", "@CACHE@/codeserver/bin")
