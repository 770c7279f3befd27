// A run and a verification. Each outcome is shown only while the inputs and settings are those that it came from.
import { useJob } from './job.ts';
import { useKept } from './model-state.ts';
import type { Bench } from './use-workbench.ts';

export function useRun({ state, optionsKey, quantization }: Bench) {
  const [inputs] = useKept(state, 'inputs');
  const [stage, setStage] = useKept(state, 'runStage');
  const basis = [optionsKey, inputs, stage, stage === 'converted' && quantization.key];
  return { ...useJob(state.run, basis), job: state.run, basis, stage, setStage };
}

export function useVerification({ state, optionsKey, quantization }: Bench) {
  const [inputs] = useKept(state, 'inputs');
  const [choices, setChoices] = useKept(state, 'verify');
  const basis = [optionsKey, inputs, choices, quantization.scheme];
  return { ...useJob(state.verification, basis), job: state.verification, basis, choices, setChoices };
}
