import { type ReactNode, useEffect, useId, useRef } from 'react';
import type { Problem, TensorInfo } from '../../../wasm/src/index.ts';
import { allConditions, type FieldId, impliedSize } from '../lib/shape-form.ts';
import { compact, shapeText } from '../lib/text.ts';
import { type ShapeForm, useShapeForm } from '../state/use-shape-form.ts';
import type { Bench } from '../state/use-workbench.ts';
import { Notice } from './feedback.tsx';
import { ProblemList } from './ProblemList.tsx';

function Suggestions({ problem, form }: { problem: Problem; form: ShapeForm }) {
  return problem.suggestions?.map((suggestion) => (
    <p key={`${suggestion.input} ${suggestion.axis}`} className="suggestions">
      Set {suggestion.symbol || `axis ${suggestion.axis}`} to
      {suggestion.sizes.map((size) => (
        <button key={size} type="button" className="button" onClick={() => form.accept(suggestion, size)}>
          {size}
        </button>
      ))}
    </p>
  ));
}

/** The narrowest sidebar shows about so many letters. A longer shape is repeated below its field. */
const longestInField = 27;

interface FieldProps {
  id: FieldId;
  form: ShapeForm;
  bench: Bench;
  dtype?: string;
  /** What the field holds until the user types in it. */
  standing?: string;
  placeholder?: string;
  children?: ReactNode;
}

function Field({ id, form, bench, dtype, standing = '', placeholder = standing, children }: FieldProps) {
  const [inputId, notesId] = [useId(), useId()];
  const text = form.textOf(id);
  const shown = text ?? standing;
  const problems = form.problemsOf(id);
  const field = useRef<HTMLDivElement>(null);
  const advice = problems.map(({ message }) => message).join();
  // Only while the user is at this field, or a host page would scroll by itself.
  useEffect(() => {
    if (advice && field.current?.matches(':focus-within')) field.current.scrollIntoView({ block: 'nearest' });
  }, [advice]);
  return (
    <div ref={field} className={`field ${id.group}`}>
      <label htmlFor={inputId}>
        <span>{id.name || 'the only one'}</span> {dtype && <span className="hint">{dtype}</span>}
      </label>
      {children}
      <input
        id={inputId}
        name={`${id.group}:${id.name}`}
        className={text ? 'mono changed' : 'mono'}
        inputMode={id.group === 'dims' ? 'numeric' : 'text'}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        aria-invalid={problems.some(({ severity }) => severity === 'error')}
        aria-required={form.isNeeded(id)}
        aria-describedby={notesId}
        placeholder={placeholder}
        value={shown}
        onChange={({ target }) => form.edit(id, target.value)}
        onBlur={() => text?.trim() === '' && form.edit(id, null)}
      />
      <div id={notesId} className="notes">
        {shown.length > longestInField && <p className="mono hint">{shown}</p>}
        <ProblemList
          problems={problems}
          onShowNode={bench.showNode}
          remedy={(problem) => <Suggestions problem={problem} form={form} />}
        />
      </div>
    </div>
  );
}

const named = (tensors: TensorInfo[], name: string) => tensors.find((tensor) => tensor.name === name);

export function ShapesPanel({ bench }: { bench: Bench }) {
  const { declared, report } = bench;
  const form = useShapeForm(bench);
  const conditions = allConditions(declared, report);
  const shared = { form, bench };
  const panel = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (bench.fieldRequests === 0) return;
    const field = panel.current?.querySelector<HTMLElement>('[aria-invalid=true], [aria-required=true]');
    field?.focus({ preventScroll: true });
    (field?.parentElement ?? panel.current?.querySelector('[role=alert]'))?.scrollIntoView({ block: 'nearest' });
  }, [bench.fieldRequests]);
  return (
    <div ref={panel} className="shapes" aria-busy={form.busy}>
      {bench.crashed && (
        <section>
          <Notice severity="error">
            <p>{bench.error}</p>
            <button type="button" className="link" onClick={form.retry}>
              Try again
            </button>
          </Notice>
        </section>
      )}
      <section>
        <div className="heading">
          <h3>Inputs</h3>
          {form.isChanged && (
            <button type="button" className="link" onClick={form.reset}>
              Reset shapes
            </button>
          )}
        </div>
        {form.names.inputShapes.map((name) => {
          const { dtype, shape } = named(report.inputs, name) ?? named(declared.inputs, name) ?? {};
          const standing = shape?.length ? shapeText(shape, ', ') : '';
          const placeholder = shape === undefined ? '' : shapeText(shape, ', ');
          return (
            <Field key={name} id={{ group: 'inputShapes', name }} {...{ dtype, standing, placeholder }} {...shared} />
          );
        })}
      </section>
      {form.names.dims.length > 0 && (
        <section>
          <h3>Open sizes</h3>
          {form.names.dims.map((name) => {
            const id = { group: 'dims', name } as const;
            const placeholder = String(impliedSize(name, declared, report) ?? (form.isNeeded(id) ? 'needed' : 'open'));
            return (
              <Field key={name} id={id} placeholder={placeholder} {...shared}>
                <div className="conditions">
                  {conditions
                    .filter(({ symbols }) => symbols.includes(name))
                    .map(({ holds, node }) => (
                      <button
                        key={holds}
                        type="button"
                        title={`Needed by ${node}`}
                        onClick={() => bench.showNode(node)}
                      >
                        {holds}
                      </button>
                    ))}
                </div>
              </Field>
            );
          })}
        </section>
      )}
      <section>
        <h3>Outputs</h3>
        {form.names.outputShapes.map((name) => {
          const output = named(report.outputs, name);
          const id = { group: 'outputShapes', name } as const;
          return (
            <Field key={name} id={id} dtype={output?.dtype} placeholder="Require a shape…" {...shared}>
              {output && <output className={bench.error ? 'mono stale' : 'mono'}>{shapeText(output.shape)}</output>}
            </Field>
          );
        })}
        {typeof report.multiplyAdds === 'number' && report.multiplyAdds > 0 && !bench.error && (
          <p className="hint">{compact(report.multiplyAdds)} multiply-adds a run</p>
        )}
      </section>
      {form.otherProblems.length > 0 && (
        <section>
          <h3>Problems</h3>
          <ProblemList problems={form.otherProblems} onShowNode={bench.showNode} />
        </section>
      )}
    </div>
  );
}
