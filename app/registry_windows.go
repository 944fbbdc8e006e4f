package app

import (
	"errors"

	"golang.org/x/sys/windows/registry"
)

// nbferry writes only under HKEY_CURRENT_USER, which needs no administrator.

func registryText(root registry.Key, path, name string) (string, error) {
	key, err := registry.OpenKey(root, path, registry.QUERY_VALUE)
	if err != nil {
		return "", err
	}
	defer key.Close()
	text, _, err := key.GetStringValue(name)
	return text, err
}

func setRegistryText(path, name, text string) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, path, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return key.SetStringValue(name, text)
}

func deleteRegistryValue(path, name string) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.SET_VALUE)
	if err != nil {
		return unlessMissing(err)
	}
	defer key.Close()
	return unlessMissing(key.DeleteValue(name))
}

func deleteEmptyRegistryKey(path string) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.QUERY_VALUE)
	if err != nil {
		return unlessMissing(err)
	}
	defer key.Close()
	if info, err := key.Stat(); err != nil || info.ValueCount+info.SubKeyCount > 0 {
		return err
	}
	return registry.DeleteKey(registry.CURRENT_USER, path)
}

func unlessMissing(err error) error {
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}
