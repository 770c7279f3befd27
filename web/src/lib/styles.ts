const sheets = new Map<string, CSSStyleSheet>();

/** Styles the document or shadow root around `node`. Unlike a `<style>`, this needs no exception in a page's CSP. */
export function adoptStyles(node: Node, css: string): void {
  let sheet = sheets.get(css);
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
    sheets.set(css, sheet);
  }
  const root = node.getRootNode() as Document | ShadowRoot;
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
}
