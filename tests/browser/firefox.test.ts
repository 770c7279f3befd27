import { expect, test } from 'vitest';
import { convert } from '../../wasm/src/index.ts';
import { exampleModels } from '../../web/examples/models.ts';
import { setUpSite } from './fixture.ts';
import { expectBackAndForward, expectViewsToKeepTheirWork, expectWayToVerifiedFile } from './flows.ts';
import { expectStreamedDownload } from './large-model.ts';

const fixture = setUpSite('firefox');

test('Firefox takes a drop and shapes, and downloads what the API makes', async () => {
  const bytes = exampleModels['unet.onnx']().encode();
  const tab = await fixture.open();
  await (await tab.find('.dropzone')).evaluate((zone, data) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(data)], 'unet.onnx'));
    zone.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  }, Array.from(bytes));
  await tab.type('inputShapes:image', '1,3,16,24');
  await tab.find('output', '1 × 1 × 16 × 24');
  await tab.find('.wires', '1×8×16×24');
  await tab.convert();

  const { files } = await convert(new File([bytes], 'unet.onnx'), { inputShapes: { image: [1, 3, 16, 24] } });
  expect(await tab.download('Download', 'unet.circle')).toEqual(Buffer.from(await files[0].arrayBuffer()));
});

test('a large result streams into a download', async () => {
  await expectStreamedDownload(fixture);
});

test('the numbered steps lead to a verified file', () => expectWayToVerifiedFile(fixture));

test('views keep their work', () => expectViewsToKeepTheirWork(fixture));

test('Back and Forward go through models and views', () => expectBackAndForward(fixture));
