create table countries (
    name text primary key,
    population bigint not null default 0
);

create table states (
    country text references countries,
    name text,
    population bigint not null check (population >= 0),
    primary key (country, name)
);

insert into countries values ('Australia'), ('Canada');
