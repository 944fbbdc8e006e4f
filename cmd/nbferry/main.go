// Command nbferry starts Jupyter in a cluster allocation and opens it in the browser.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"nbferry/app"
	"nbferry/app/cli"
)

func main() {
	local, err := app.New()
	if err != nil {
		fmt.Fprintln(os.Stderr, "nbferry:", err)
		os.Exit(1)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	process := cli.Process{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals}
	os.Exit(cli.Run(context.Background(), process, local))
}
