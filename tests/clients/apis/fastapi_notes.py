"""Lists of 230 notes in each style of fastapi-pagination, and in the styles of FastAPI's tutorial."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_pagination import LimitOffsetPage, Page, add_pagination, links
from fastapi_pagination.cursor import CursorPage
from fastapi_pagination.ext.sqlalchemy import paginate
from pydantic import BaseModel
from sqlalchemy import Select, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

PORT, FOLDER, TOKEN = sys.argv[1:]
engine = create_engine(f"sqlite:///{FOLDER}/notes.db")


class Table(DeclarativeBase):
    pass


class Row(Table):
    __tablename__ = "notes"
    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str]


class Note(BaseModel):
    id: int
    state: str


def authenticate(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
    if given.credentials != TOKEN:
        raise HTTPException(401)


def open_session() -> Iterator[Session]:
    with Session(engine) as session:
        yield session


def choose_rows(state: str | None = None) -> Select[Any]:
    rows = select(Row).order_by(Row.id)
    return rows.where(Row.state == state) if state else rows


Database = Annotated[Session, Depends(open_session)]
Rows = Annotated[Select[Any], Depends(choose_rows)]
router = APIRouter(dependencies=[Depends(authenticate)])


@router.get("/pages", response_model=Page[Note])
@router.get("/offsets", response_model=LimitOffsetPage[Note])
@router.get("/cursors", response_model=CursorPage[Note])
@router.get("/linked-pages", response_model=links.Page[Note])
@router.get("/linked-offsets", response_model=links.LimitOffsetPage[Note])
def paginated(database: Database, rows: Rows) -> object:
    return paginate(database, rows)


@router.get("/skipping", response_model=list[Note])
def skipping(database: Database, rows: Rows, skip: int = 0, limit: int = 10) -> object:
    return database.scalars(rows.offset(skip).limit(limit)).all()


@router.get("/optional", response_model=list[Note])
def optional(database: Database, rows: Rows, offset: int | None = None, limit: int | None = None) -> object:
    return database.scalars(rows.offset(offset).limit(min(limit or 20, 40))).all()


Table.metadata.create_all(engine)
with Session(engine) as seeding:
    seeding.add_all(Row(id=number, state="open" if number % 3 else "done") for number in range(1, 231))
    seeding.commit()

app = FastAPI()
app.include_router(router, prefix="/api/v1")
add_pagination(app)
uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
