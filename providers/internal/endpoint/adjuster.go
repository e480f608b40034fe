package endpoint

import (
	"cmp"
	"fmt"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

// adjuster holds what decides a model's adjustments: the user's settings, and what is learnt.
type adjuster struct {
	memory *adjust.Memory
	// common is for the models without settings of their own.
	common  *choices
	byModel map[string]*choices
}

// choices are the user's settings for one model.
type choices struct {
	adjust.Settings
	extraBody jsonx.Value
}

func (a *adjuster) open(env providers.Env, s Settings) (err error) {
	a.memory = adjust.NewMemory(env, s.BaseURL)
	if a.common, err = newChoices(ModelSettings{}, s.ModelSettings); err != nil {
		return err
	}
	a.byModel = map[string]*choices{}
	for model, own := range s.Model {
		if a.byModel[model], err = newChoices(own, s.ModelSettings); err != nil {
			return fmt.Errorf("model.%q.%w", model, err)
		}
	}
	return nil
}

func newChoices(own, all ModelSettings) (c *choices, err error) {
	c = &choices{Settings: own.Over(all.Settings)}
	c.HasWindow = cmp.Or(own.ContextWindow, all.ContextWindow) > 0
	c.HasOutputLimit = cmp.Or(own.MaxOutputTokens, all.MaxOutputTokens) > 0
	c.HasImages = cmp.Or(own.Images, all.Images) != nil
	c.extraBody, err = c.EncodeExtraBody()
	return c, err
}

func (a *adjuster) choicesFor(model string) *choices { return cmp.Or(a.byModel[model], a.common) }

// Adjustments names the learnt adjustments that are in force for a model.
func (e *Endpoint) Adjustments(model string) (names []string) {
	for _, adjustment := range e.adjuster.choicesFor(model).Allowed(e.adjuster.memory.Of(model)) {
		names = append(names, adjustment.String())
	}
	return names
}

// ForgetAdjustments drops what is learnt of every model.
func (e *Endpoint) ForgetAdjustments() error { return e.adjuster.memory.Forget() }
