package doctor

import "github.com/xadapter/x-adapter/internal/logfile"

// checkLog names a log that cannot be written. Only the gateway knows of some causes, such as a full disk.
func (e *checker) checkLog() []Check {
	var cause string
	if err := logfile.CheckWritable(e.logFile()); err != nil {
		cause = err.Error()
	} else if e.gateway != nil {
		cause = e.gateway.LogError
	}
	if cause == "" {
		return nil
	}
	check := Fault.of("log", "%s cannot be written, so its lines are lost: %s", e.logFile(), cause)
	check.Fix = "check the directory's owner and free space, or set log.file to another place"
	return []Check{check}
}
