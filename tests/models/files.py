"""Small images and PDFs."""

import io

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def picture(form):
    Image.new("RGB", (8, 8), "red").save(saved := io.BytesIO(), form)
    return saved.getvalue()


PNG = picture("PNG")


def pdf(text):
    writer = PdfWriter()
    page = writer.add_blank_page(400, 100)

    def named(**members):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in members.items()})

    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F=font))
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()
