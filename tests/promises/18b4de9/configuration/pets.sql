CREATE TABLE pet (name, age);
INSERT INTO pet VALUES ('Rex', 5), ('Tom', 2);
