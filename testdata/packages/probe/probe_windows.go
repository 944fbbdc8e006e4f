// Command probe looks at a Windows from the inside, for the installer's tests.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const usage = `usage: probe registry KEY...   the user's keys and values below those, as JSON
       probe screen            the text of all windows and their controls
       probe click TEXT        press the button with that text
       probe watch             print the class of each kind of window when it is first shown
       probe hold FILE         keep a file open as a virus scanner does, until stdin ends
       probe run LINE          run a command line as it is, as Windows does one from the registry
       probe get URL           the status of a page`

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			os.Exit(exit.ExitCode())
		}
		os.Exit(1)
	}
}

func run(verb string, args []string) error {
	switch verb {
	case "registry":
		values := map[string]string{}
		for _, key := range args {
			readKey(key, values)
		}
		return json.NewEncoder(os.Stdout).Encode(values)
	case "screen":
		for _, control := range controls() {
			fmt.Println(label(control))
		}
	case "click":
		for _, control := range controls() {
			if enabled, _, _ := user32.NewProc("IsWindowEnabled").Call(uintptr(control)); enabled != 0 && class(control) == "Button" && text(control) == args[0] {
				_, _, _ = user32.NewProc("PostMessageW").Call(uintptr(control), clickButton, 0, 0)
				return nil
			}
		}
		return errors.New("there is no such button")
	case "watch":
		fmt.Println("watching")
		for seen := map[string]bool{}; ; time.Sleep(5 * time.Millisecond) {
			for _, window := range shown(0) {
				if name := class(window); !seen[name] {
					seen[name] = true
					fmt.Println(name)
				}
			}
		}
	case "hold":
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		fmt.Println("holding")
		_, err = io.Copy(io.Discard, os.Stdin)
		return errors.Join(err, file.Close())
	case "run":
		argv, err := windows.DecomposeCommandLine(args[0])
		if err != nil {
			return err
		}
		cmd := exec.Command(argv[0])
		cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: args[0]}
		return cmd.Run()
	case "get":
		reply, err := http.Get(args[0])
		if err != nil {
			return err
		}
		fmt.Println(reply.StatusCode)
		return reply.Body.Close()
	default:
		return errors.New(usage)
	}
	return nil
}

// readKey has a key under its path, and a value under PATH:NAME. Text that Windows expands begins with "expand ".
func readKey(path string, values map[string]string) {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.READ)
	if err != nil {
		return
	}
	defer key.Close()
	values[path] = ""
	names, _ := key.ReadValueNames(0)
	for _, name := range names {
		text, kind, _ := key.GetStringValue(name)
		if kind == registry.EXPAND_SZ {
			text = "expand " + text
		}
		values[path+":"+name] = text
	}
	below, _ := key.ReadSubKeyNames(0)
	for _, name := range below {
		readKey(path+`\`+name, values)
	}
}

const getText, getCheck, clickButton = 0x0d, 0xf0, 0xf5

var (
	user32  = windows.NewLazySystemDLL("user32.dll")
	found   []windows.HWND
	collect = sync.OnceValue(func() uintptr {
		return windows.NewCallback(func(window windows.HWND, _ uintptr) uintptr {
			if windows.IsWindowVisible(window) {
				found = append(found, window)
			}
			return 1
		})
	})
)

// shown lists a window's controls, or for 0 the windows themselves.
func shown(parent windows.HWND) []windows.HWND {
	if found = nil; parent == 0 {
		_ = windows.EnumWindows(collect(), nil)
	} else {
		windows.EnumChildWindows(parent, collect(), nil)
	}
	return found
}

func controls() (all []windows.HWND) {
	for _, window := range shown(0) {
		all = append(append(all, window), shown(window)...)
	}
	return all
}

func class(window windows.HWND) string {
	var name [256]uint16
	_, _ = windows.GetClassName(window, &name[0], int32(len(name)))
	return windows.UTF16ToString(name[:])
}

func text(window windows.HWND) string {
	var units [2048]uint16
	_, _, _ = user32.NewProc("SendMessageW").Call(uintptr(window), getText, uintptr(len(units)), uintptr(unsafe.Pointer(&units)))
	return strings.NewReplacer("&", "", "\r", "").Replace(windows.UTF16ToString(units[:]))
}

func label(control windows.HWND) string {
	if class(control) != "Button" {
		return text(control)
	}
	if checked, _, _ := user32.NewProc("SendMessageW").Call(uintptr(control), getCheck, 0, 0); checked == 1 {
		return "[x " + text(control) + "]"
	}
	return "[" + text(control) + "]"
}
