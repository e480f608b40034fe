package endpoint

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// CheckIn implements providers.CheckInClaimer with checkin_path.
func (e *Endpoint) CheckIn(ctx context.Context, key int) (providers.Reward, error) {
	reply, status, err := e.ask(ctx, e.routes.checkIn, key, []byte("{}"))
	if status == http.StatusNotFound {
		return providers.Reward{}, Unsupported(e.Name + " answers HTTP 404 at checkin_path")
	}
	return e.reward(reply), err
}

func (e *Endpoint) reward(reply jsonx.Value) providers.Reward {
	top := fields(jsonx.Members(reply))
	return providers.Reward{Credits: top.credits(), Detail: e.Quote(top.text("message", "msg"))}
}

// Tasks lists what tasks_path offers.
func (e *Endpoint) Tasks(ctx context.Context, key int) ([]providers.Task, error) {
	reply, _, err := e.ask(ctx, e.routes.tasks, key, nil)
	if err != nil {
		return nil, err
	}
	rows, found := findRows(reply, 2)
	if !found {
		return nil, e.Invalid("a reply at tasks_path that holds no list")
	}
	tasks := make([]providers.Task, len(rows))
	for i, row := range rows {
		f := fields(jsonx.Members(row))
		id := f.text("id", "task_id", "key", "slug")
		if id == "" { // to skip it would make an unreadable list look like a finished one
			return nil, e.Invalid("a task without an id, task_id, key or slug")
		}
		tasks[i] = providers.Task{
			ID: id, Title: e.Quote(cmp.Or(f.text("title", "name", "task_name"), id)),
			Kind: e.Quote(f.text("kind", "type")), Reward: cmp.Or(f.number("reward"), f.credits()),
		}
		if params := f.under("params"); params != nil {
			tasks[i].Params = []byte(jsonx.Object(params))
		}
	}
	return tasks, nil
}

// findRows returns an array that is bare, or inside at most depth envelopes.
func findRows(value jsonx.Value, depth int) (rows []jsonx.Value, found bool) {
	if value.Kind() == '[' {
		err := jsonx.Unmarshal(value, &rows)
		return rows, err == nil
	}
	if depth > 0 {
		for _, inner := range fields(jsonx.Members(value)).all("data", "tasks", "list", "items", "result", "rows") {
			if rows, found = findRows(inner, depth-1); found {
				break
			}
		}
	}
	return rows, found
}

// ClaimTask posts the task's ID and parameters to task_claim_path.
func (e *Endpoint) ClaimTask(ctx context.Context, key int, task providers.Task) (providers.Reward, error) {
	id := jsonx.Member{Name: "task_id", Value: jsonx.AppendString(nil, task.ID)}
	params := slices.DeleteFunc(jsonx.Members(task.Params), func(m jsonx.Member) bool { return m.Name == id.Name })
	reply, _, err := e.ask(ctx, e.routes.claim.of(task.ID), key, jsonx.Object(slices.Insert(params, 0, id)))
	return e.reward(reply), err
}

// TaskStatus asks task_status_path. Without that key, a task is done once it has left the list.
func (e *Endpoint) TaskStatus(ctx context.Context, key int, taskID string) (providers.TaskStatus, error) {
	if e.routes.status.address == "" {
		tasks, err := e.Tasks(ctx, key)
		if err != nil {
			return providers.TaskStatus{}, err
		}
		return providers.TaskStatus{Done: new(!slices.ContainsFunc(tasks, func(t providers.Task) bool { return t.ID == taskID }))}, nil
	}
	reply, _, err := e.ask(ctx, e.routes.status.of(taskID), key, nil)
	if err != nil {
		return providers.TaskStatus{}, err
	}
	top := fields(jsonx.Members(reply))
	if done := cmp.Or(top.under("data", "result").done(), top.done()); done != nil {
		return providers.TaskStatus{Done: done}, nil
	}
	return providers.TaskStatus{Unknown: "the reply of task_status_path has no known flag or status, such as done or completed"}, nil
}

// done reads only members that speak of the task: "success": true is about the call.
func (f fields) done() *bool {
	finished := []string{"claimed", "done", "completed", "finished"}
	if flag := f.flag(finished...); flag != nil {
		return flag
	}
	switch word := strings.ToLower(f.text("status", "state")); {
	case isOneOf(word, finished...):
		return new(true)
	case isOneOf(word, "pending", "running", "in_progress", "open", "todo", "incomplete", "unfinished", "unclaimed", "failed"):
		return new(false)
	default:
		return nil
	}
}

// of fills in {taskId}. An upstream chose the ID, so it is escaped to be one
// segment of a path or one value of a query, and never "..".
func (r route) of(taskID string) route {
	escaped := strings.ReplaceAll(url.QueryEscape(taskID), "+", "%20")
	if strings.Trim(escaped, ".") == "" {
		escaped = strings.ReplaceAll(escaped, ".", "%2E")
	}
	r.address = strings.NewReplacer("{taskId}", escaped, "%7BtaskId%7D", escaped).Replace(r.address)
	return r
}
