// Command browser is the Windows half of the tests' browser, whose other half is Chromium on Linux.
//
//	browser open LOG URL   notes a link that Windows has handed it
//	browser proxy          is a SOCKS proxy, so that Chromium's connections are a Windows program's; it prints its address
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"github.com/armon/go-socks5"
	"golang.org/x/sys/windows"
)

func main() {
	err := errors.New("usage: browser open LOG URL | browser proxy")
	switch {
	case len(os.Args) == 4 && os.Args[1] == "open":
		err = note(os.Args[2], os.Args[3])
	case len(os.Args) == 2 && os.Args[1] == "proxy":
		err = proxy()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func note(path, url string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, url)
	return errors.Join(err, file.Close())
}

func proxy() error {
	// This starts Wine's desktop, which would otherwise hold the output of the first program that needs it.
	windows.GetDesktopWindow()
	server, err := socks5.New(&socks5.Config{Logger: log.New(io.Discard, "", 0)})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("proxy", listener.Addr())
	return server.Serve(listener)
}
