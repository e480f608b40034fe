package activation

import (
	"os"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

// inheritedFiles calls launch_activate_socket through purego, which needs no cgo.
func inheritedFiles() ([]*os.File, error) {
	libSystem, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY)
	if err != nil {
		return nil, err
	}
	var activate func(name string, fds **int32, count *uintptr) int32
	purego.RegisterLibFunc(&activate, libSystem, "launch_activate_socket")

	var fds *int32 // a C array of a few bytes, left to the end of the process
	var count uintptr
	errno := syscall.Errno(activate("http", &fds, &count))
	if errno == syscall.ESRCH || errno == syscall.ENOENT {
		return nil, nil // not started by launchd, or by a plist without Sockets
	}
	if errno != 0 {
		return nil, errno
	}
	var files []*os.File
	for _, fd := range unsafe.Slice(fds, count) {
		files = append(files, os.NewFile(uintptr(fd), "http"))
	}
	return files, nil
}
